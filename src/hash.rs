//! The one place that names the hasher, so that it can be swapped.

pub type HashMap<K, V> = fxhash::FxHashMap<K, V>;
pub type HashSet<T> = fxhash::FxHashSet<T>;
pub type BuildHasher = fxhash::FxBuildHasher;
