mod edits;
mod projects;
