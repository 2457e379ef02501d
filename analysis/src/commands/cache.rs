//! `cache`.

use std::io::Write;

use anyhow::{Result, anyhow};
use omprun_diagnose::units::{bytes, counted};
use omprun_symbols::{Cache, CacheEntry};

use crate::input::bad_limit;
use crate::table::{Column, Table};
use crate::terminal::{Style, Terminal};

pub fn run(args: &crate::args::Cache, out: &mut dyn Write, terminal: &Terminal) -> Result<()> {
    let no_place = || anyhow!("there is no private place for a cache. Set XDG_CACHE_HOME to a folder of your own.");
    let cache = Cache::for_upkeep().map_err(bad_limit)?.ok_or_else(no_place)?;
    let (entries, folder) = (cache.entries(), cache.folder.display());
    let size = bytes(entries.iter().map(|entry| entry.bytes).sum::<u64>() as f64);
    let content = format!("{} ({size})", counted(entries.len() as f64, "build"));
    if args.clear {
        let failed = |error| anyhow!("cannot empty {folder}: {error}. Check its permissions.");
        entries.iter().try_for_each(CacheEntry::remove).map_err(failed)?;
        return Ok(terminal.line(out, Style::Plain, &format!("Removed {content} from {folder}"))?);
    }
    let limit = match cache.limit_bytes {
        0 => "is turned off".into(),
        limit => format!("is limited to {}", bytes(limit as f64)),
    };
    terminal.paragraph(out, "", Style::Plain, &format!("{folder} holds {content}, and {limit}."))?;
    let mut table = Table::new([Column::number("size"), Column::number("last used"), Column::text("binary")]);
    for entry in &entries {
        table.row(Style::Plain, [bytes(entry.bytes as f64), age(entry), entry.origin.clone()]);
    }
    Ok(if entries.is_empty() { Ok(()) } else { table.write(out, terminal) }?)
}

fn age(entry: &CacheEntry) -> String {
    match entry.last_used.elapsed().unwrap_or_default().as_secs() / 3600 {
        0 => "this hour".into(),
        hours @ ..48 => format!("{} ago", counted(hours as f64, "hour")),
        hours => format!("{} days ago", hours / 24),
    }
}
