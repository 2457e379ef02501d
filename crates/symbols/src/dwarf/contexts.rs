//! Picks the `addr2line` context for an address.
//!
//! A context parses the header, abbreviations and file table of every unit at once, and the C library alone has
//! thousands. So a unit that `.debug_aranges` lists, and that refers to no other, gets a context of its own.

use super::sections::{Dwarf, Slice};
use gimli::{DebugInfoOffset, Section};
use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

type Context<'a> = addr2line::Context<Slice<'a>>;

pub struct Contexts<'a> {
    dwarf: Arc<Dwarf<'a>>,
    /// Sorted by start, each with its index in `single`.
    ranges: Vec<(Range<u64>, usize)>,
    single: Vec<(DebugInfoOffset, OnceCell<Option<Box<Context<'a>>>>)>,
    whole: OnceCell<gimli::Result<Context<'a>>>,
}

impl<'a> Contexts<'a> {
    pub fn new(dwarf: Arc<Dwarf<'a>>) -> Self {
        let (mut ranges, mut single) = (Vec::new(), Vec::new());
        for header in dwarf.debug_aranges.headers().map_while(Result::ok) {
            let entries = header.entries().map_while(Result::ok).map(|entry| entry.range());
            // What the linker has discarded is at address 0.
            let kept = entries.filter(|range| range.begin != 0 && range.begin < range.end);
            ranges.extend(kept.map(|range| (range.begin..range.end, single.len())));
            single.push((header.debug_info_offset(), OnceCell::new()));
        }
        ranges.sort_by_key(|(range, _)| range.start);
        // Every unit that compiled an inline function lists it; the linker kept the first one's code.
        ranges.dedup_by_key(|(range, _)| range.start);
        Contexts { dwarf, ranges, single, whole: OnceCell::new() }
    }

    pub fn at(&self, address: u64) -> gimli::Result<&Context<'a>> {
        let after = self.ranges.partition_point(|(range, _)| range.start <= address);
        if let Some((_, index)) = self.ranges[..after].last().filter(|(range, _)| range.contains(&address))
            && let (offset, context) = &self.single[*index]
            && let Some(context) = context.get_or_init(|| self.of_unit(*offset).map(Box::new))
        {
            return Ok(context);
        }
        self.whole.get_or_init(|| Context::from_arc_dwarf(self.dwarf.clone())).as_ref().map_err(|error| *error)
    }

    fn of_unit(&self, offset: DebugInfoOffset) -> Option<Context<'a>> {
        let all = &*self.dwarf;
        let header = all.unit_header(offset).ok()?;
        let abbreviations = all.abbreviations(&header).ok()?;
        let mut attributes = (1..).map_while(|code| abbreviations.get(code)).flat_map(|kind| kind.attributes());
        if all.sup().is_some() || attributes.any(|attribute| attribute.form() == gimli::DW_FORM_ref_addr) {
            return None;
        }
        let unit = all.debug_info.reader().slice().get(offset.0..)?.get(..header.length_including_self())?;
        let alone = Dwarf {
            debug_info: gimli::DebugInfo::new(unit, gimli::LittleEndian),
            debug_abbrev: all.debug_abbrev,
            debug_addr: all.debug_addr,
            debug_line: all.debug_line,
            debug_line_str: all.debug_line_str,
            debug_str: all.debug_str,
            debug_str_offsets: all.debug_str_offsets,
            ranges: all.ranges,
            ..Dwarf::default()
        };
        Context::from_dwarf(alone).ok()
    }
}
