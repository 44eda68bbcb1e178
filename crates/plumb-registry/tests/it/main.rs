mod providers;
mod server;
