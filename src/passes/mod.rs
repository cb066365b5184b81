//! The driver: steps and regions, which a worklist takes over one function.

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
