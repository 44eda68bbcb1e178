mod downloads;
mod processes;
