mod bridged;
mod faults;
mod harness;
mod lifecycle;
mod processes;
