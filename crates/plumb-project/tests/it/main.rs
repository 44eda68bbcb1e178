mod edits;
mod files;
mod fuzz;
mod projects;
