//! Time and peak memory of the command as one function, or one module, grows tenfold and tenfold again.
//!
//! `cargo bench --bench scale [SHAPE...]`. Each run is a process of its own, which criterion does not
//! offer and peak memory needs. It takes GNU `time`.

mod shapes;

use std::error::Error;
use std::fs;
use std::process::Command;

use shapes::SHAPES;

const SIZES: [usize; 3] = [1_000, 10_000, 100_000];
/// The largest is about ten times SQLite.
const MODULE_SIZES: [usize; 3] = [30_000, 300_000, 3_000_000];
const FUNCTION_SIZE: usize = 200;

fn measure(name: &str, size: usize, text: &str, folds: usize) -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let [input, output, usage] = ["in.ll", "out.ll", "usage"].map(|file| folder.path().join(file));
    fs::write(&input, text)?;
    let mut command = Command::new("time");
    command.args(["-f", "%e %U %M", "-o"]).arg(&usage).arg(env!("CARGO_BIN_EXE_eqopt"));
    if !command.arg(&input).arg("-So").arg(&output).status()?.success() {
        return Err(format!("eqopt failed on {name} at {size}").into());
    }
    let left = fs::read_to_string(output)?.lines().filter(|line| line.starts_with("  %planted")).count();
    let usage: String =
        fs::read_to_string(usage)?.split_whitespace().map(|field| format!("{field:>10}")).collect();
    println!("{name:<10}{size:>12}{usage}{:>10} of {folds}", folds - left);
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let chosen: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_chosen = |name: &str| chosen.is_empty() || chosen.iter().any(|word| word == name);
    println!(
        "{:<10}{:>12}{:>10}{:>10}{:>10}{:>10}",
        "shape", "instructions", "seconds", "cpu", "peak KiB", "folds"
    );
    for shape in SHAPES.iter().filter(|shape| is_chosen(shape.name)) {
        for size in SIZES {
            let (text, folds) = shape.module(size);
            measure(shape.name, size, &text, folds)?;
        }
    }
    for size in MODULE_SIZES.into_iter().filter(|_| is_chosen("module")) {
        let (text, folds) = SHAPES[0].module(FUNCTION_SIZE);
        let (header, function) = text.split_at(text.find("define").unwrap_or_default());
        let count = size / FUNCTION_SIZE;
        let functions: String =
            (0..count).map(|number| function.replace("@f(", &format!("@f{number}(")) + "\n").collect();
        measure("module", size, &(header.to_owned() + &functions), folds * count)?;
    }
    Ok(())
}
