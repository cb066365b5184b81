//! The driver: steps and regions, which a worklist takes over one function.
//!
//! A region cannot make an edit that spans blocks or changes all users of a value. Steps make those, and `driver`
//! hands each step and the regions whatever has changed since they last looked.
//!
//! A function can be changed only through the `editor`, which prices each edit, undoes a loss, and keeps flags,
//! metadata and debug records right. `docs/steps.md` says why each step is safe.

mod branches;
mod choices;
mod commit;
mod control_flow;
mod dead;
mod demand;
mod driver;
mod editor;
mod engine;
mod flags;
mod freeze;
mod hoist;
mod invariants;
mod memo;
mod memory;
mod numbering;
mod phi_values;
mod poison;
mod prospects;
mod regions;
mod settled;
mod stats;
mod step;
pub mod synthesis;
mod vectors;
mod worklist;

pub use choices::Scope;
pub use control_flow::MAX_PRUNINGS;
pub use editor::{Choice, Manner, Offer};
use editor::{Edit, Editor};
pub use engine::{Effort, Engine, Onlookers, Settings};
pub use regions::{Fallback, RegionWatcher};
pub use settled::Settled;
pub use stats::Stats;
pub use step::Step;
