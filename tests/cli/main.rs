//! The command and the plugin, as a user runs them.

mod command;
mod faults;
mod inputs;
mod layers;
mod mine;
mod plugin;
mod support;
mod synthesis;
