mod backends;
mod crashes;
mod format;
mod history;
mod locks;
mod moves;
mod pulumi;
mod support;
