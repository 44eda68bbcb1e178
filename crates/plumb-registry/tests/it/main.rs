mod modules;
mod providers;
mod server;
