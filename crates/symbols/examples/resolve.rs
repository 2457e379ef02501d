//! Prints the inline chains of the hexadecimal addresses on standard input: `resolve BINARY [FOLDER]...`

use omprun_symbols::{Module, ModuleId, Search};
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::time::Instant;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let path = paths.next().ok_or("usage: resolve BINARY [FOLDER]... < ADDRESSES")?;
    let id = ModuleId::of_file(&path).ok_or("the binary is not an ELF file")?;
    let input = std::io::read_to_string(std::io::stdin())?;
    let addresses = input.split_whitespace().map(|word| u64::from_str_radix(word.trim_start_matches("0x"), 16));
    let addresses = addresses.collect::<Result<Vec<_>, _>>()?;

    let start = Instant::now();
    let module = Module::open(&id, &Search { folders: paths.collect() });
    let chains: Vec<_> = addresses.iter().map(|&address| module.resolve(address)).collect();
    eprintln!("{:?}: {} addresses in {:.1?}", module.status(), addresses.len(), start.elapsed());

    let mut out = BufWriter::new(std::io::stdout());
    for (address, chain) in addresses.iter().zip(chains) {
        for frame in chain {
            let (file, function_line) = (frame.file.unwrap_or_default(), frame.function_line);
            writeln!(
                out,
                "{address:#x}\t{}\t{file}:{}\t{function_line}\t{}",
                frame.function, frame.line, frame.linkage_name
            )?;
        }
    }
    Ok(out.flush()?)
}
