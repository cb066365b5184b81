//! Checksummed entries in an SQLite file that parallel processes share.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use rusqlite::{Connection, ErrorCode, OptionalExtension};
use xxhash_rust::xxh3::xxh3_128;

const BUSY_LIMIT: Duration = Duration::from_secs(5);
/// SQLite does not wait for another process that is setting up the same file.
const ATTEMPTS: u32 = 8;
const PAUSE: Duration = Duration::from_millis(10);

const SET_UP: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, entry BLOB, checksum BLOB) WITHOUT ROWID;";
const BYTES_IN_USE: &str = "SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size";

pub struct Cache {
    path: PathBuf,
    connection: Option<Connection>,
    max_bytes: Option<u64>,
}

fn checksum(key: u128, entry: &[u8]) -> [u8; 16] {
    xxh3_128(&[&key.to_le_bytes(), entry].concat()).to_le_bytes()
}

impl Cache {
    /// The file's name should hold the version of its entries' format.
    pub fn new(path: PathBuf) -> Self {
        Self { path, connection: None, max_bytes: None }
    }

    /// Once it holds `max_bytes`, an insertion first evicts half of the entries, at random.
    pub fn bounded(path: PathBuf, max_bytes: u64) -> Self {
        Self { max_bytes: Some(max_bytes), ..Self::new(path) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A damaged entry is missing.
    pub fn get(&mut self, key: u128) -> Result<Option<Vec<u8>>, Box<dyn Error>> {
        self.with_connection(|connection| {
            let mut query = connection.prepare("SELECT entry, checksum FROM results WHERE key = ?1")?;
            let row = query.query_row([key.to_le_bytes()], |row| {
                Ok(row.get::<_, Vec<u8>>(0).ok().zip(row.get::<_, [u8; 16]>(1).ok()))
            });
            Ok(row
                .optional()?
                .flatten()
                .filter(|(entry, sum)| checksum(key, entry) == *sum)
                .map(|(entry, _)| entry))
        })
    }

    pub fn insert(&mut self, key: u128, entry: &[u8]) -> Result<(), Box<dyn Error>> {
        let row = (key.to_le_bytes(), entry, checksum(key, entry));
        let max_bytes = self.max_bytes;
        self.with_connection(|connection| {
            if let Some(max_bytes) = max_bytes
                && connection.query_row(BYTES_IN_USE, [], |row| row.get::<_, u64>(0))? >= max_bytes
            {
                connection.execute("DELETE FROM results WHERE random() & 1", [])?;
            }
            connection.execute("REPLACE INTO results VALUES (?1, ?2, ?3)", row).map(drop)
        })
    }

    /// Opens the file if need be, and starts a damaged one afresh.
    fn with_connection<T>(
        &mut self,
        job: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Box<dyn Error>> {
        if self.connection.is_none() {
            self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
        }
        let mut attempt = 0;
        loop {
            attempt += 1;
            let connection = self.connection.take().map_or_else(|| open(&self.path), Ok);
            let error = match connection.and_then(|connection| job(self.connection.insert(connection))) {
                Ok(result) => return Ok(result),
                Err(error) => error,
            };
            self.connection = None;
            match error.sqlite_error_code() {
                _ if attempt == ATTEMPTS => return Err(error.into()),
                Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => thread::sleep(PAUSE * attempt),
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => self.remove(),
                _ => return Err(error.into()),
            }
        }
    }

    fn remove(&self) {
        for suffix in ["", "-wal", "-shm"] {
            // Another process may have been quicker, and a file that stays fails the next attempt.
            let mut file = self.path.clone().into_os_string();
            file.push(suffix);
            fs::remove_file(file).ok();
        }
    }
}

fn open(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_LIMIT)?;
    connection.execute_batch(SET_UP)?;
    Ok(connection)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bounded_cache_stays_near_its_bound_and_keeps_the_latest_entry() {
        let folder = tempfile::tempdir().unwrap();
        let (path, bound) = (folder.path().join("test-1.sqlite"), 100_000);
        let mut cache = Cache::bounded(path.clone(), bound);
        for key in 0..3000 {
            cache.insert(xxh3_128(&u32::to_le_bytes(key)), &[7; 300]).unwrap();
        }
        assert_eq!(cache.get(xxh3_128(&2999u32.to_le_bytes())).unwrap(), Some(vec![7; 300]));
        drop(cache);
        assert!(fs::metadata(path).unwrap().len() < bound + bound / 4);
    }
}
