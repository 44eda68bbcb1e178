mod fuzz;
mod modules;
mod providers;
mod server;
