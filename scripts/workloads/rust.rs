//! Writes and parses JSON, and searches it with regular expressions.

use regex::Regex;
use serde_json::{Value, json};

fn main() {
    let numbers = std::iter::successors(Some(1u64), |number| Some(number * 48271 % 2147483647));
    let record = |n: u64| json!({ "id": n, "ratio": n as f64 / 7.0, "name": format!("é{n:x}@host{}.example", n % 97) });
    let text = format!("{:#}", Value::from_iter(numbers.take(10_000).map(record)));
    let parsed: Vec<Value> = serde_json::from_str(&text).unwrap();
    println!("{} {}", text.len(), parsed.iter().filter_map(|record| record["id"].as_u64()).sum::<u64>());
    for pattern in [r"(\w+)@(\w+)\.example", r"\d+\.(\d{3})", r"(?i)\bÉ([a-f]+)\d", "host(1|22|33|44)"] {
        let regex = Regex::new(pattern).unwrap();
        println!("{pattern} {}", regex.captures_iter(&text).map(|found| found[1].len()).sum::<usize>());
    }
}
