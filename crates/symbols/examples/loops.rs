//! Prints the loops around the hexadecimal addresses on standard input: `loops BINARY`

use omprun_symbols::{Arithmetic, Module, ModuleId, Search};
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::time::Instant;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: loops BINARY < ADDRESSES")?);
    let id = ModuleId::of_file(&path).ok_or("the binary is not an ELF file")?;
    let input = std::io::read_to_string(std::io::stdin())?;
    let addresses = input.split_whitespace().map(|word| u64::from_str_radix(word.trim_start_matches("0x"), 16));
    let addresses = addresses.collect::<Result<Vec<_>, _>>()?;

    let start = Instant::now();
    let module = Module::open(&id, &Search::default());
    let chains: Vec<_> = addresses.iter().map(|&address| module.resolve(address)).collect();
    let resolved = start.elapsed();
    let nests: Vec<_> = addresses.iter().map(|&address| module.loops(address)).collect();
    eprintln!("{} addresses: names in {resolved:.1?}, loops in {:.1?}", addresses.len(), start.elapsed() - resolved);

    let mut out = BufWriter::new(std::io::stdout());
    for ((address, chain), nest) in addresses.iter().zip(chains).zip(nests) {
        for found in nest {
            let (frame, file) = (&chain[found.level as usize], found.file.unwrap_or_default());
            let Arithmetic { scalar, packed, widest_bits } = found.arithmetic;
            write!(out, "{address:#x}\t{}:{}\t{file}:{}-{}", frame.function, frame.line, found.line, found.end_line)?;
            writeln!(out, "\t{:#x}\t{scalar} scalar, {packed} packed in {widest_bits} bits", found.address)?;
        }
    }
    Ok(out.flush()?)
}
