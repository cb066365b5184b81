//! The command and the plugin, as a user runs them.

mod adoption;
mod command;
mod compare;
mod explain;
mod faults;
mod inputs;
mod layers;
mod mine;
mod missed;
mod plugin;
mod released;
mod rules;
mod search;
mod support;
mod synthesis;
