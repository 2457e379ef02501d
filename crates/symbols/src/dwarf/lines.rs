//! Source positions.

use super::ranges::{LinkedCode, RangeMap};
use super::units::UnitRef;
use crate::locate::path_of;
use std::ops::Range;
use std::path::PathBuf;

#[derive(Clone, Default)]
pub struct SourceLine {
    pub file: Option<String>,
    pub line: u32,
}

/// The path of a file in the unit's line table.
pub fn file_path(unit: UnitRef, index: u64) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(index)?;
    let mut path = PathBuf::new();
    // The unit's own text may be in a supplementary file that is missing.
    let compiled_in = unit.comp_dir.or_else(|| unit.attr_string(header.directory(0)?).ok());
    path.extend(compiled_in.map(|folder| path_of(folder.slice())));
    let folder = file.directory(header).filter(|_| file.directory_index() != 0);
    for piece in folder.into_iter().chain([file.path_name()]) {
        path.push(path_of(unit.attr_string(piece).ok()?.slice()));
    }
    // This drops `.` and doubled slashes. `..` stays, because it may follow a symbolic link.
    Some(omprun_io::spell_path(&path.components().collect::<PathBuf>()))
}

/// Where an inlined function was called.
pub fn of_call(unit: UnitRef, call: &gimli::DebuggingInformationEntry<super::sections::Slice>) -> SourceLine {
    let number = |name| call.attr(name)?.udata_value();
    // Before DWARF 5, file 0 is none.
    let file = number(gimli::DW_AT_call_file).filter(|&index| index > 0 || unit.header.version() >= 5);
    let line = number(gimli::DW_AT_call_line).and_then(|line| line.try_into().ok());
    SourceLine { file: file.and_then(|index| file_path(unit, index)), line: line.unwrap_or(0) }
}

/// The rows of a unit's line table, for the code that the linker kept.
pub struct LineTable {
    /// Positions in `sequences`.
    ranges: RangeMap<usize>,
    sequences: Vec<(Range<u64>, Vec<Row>)>,
}

pub struct Row {
    pub address: u64,
    pub file: u64,
    /// 0 if the code belongs to no line.
    pub line: u32,
    pub is_statement: bool,
}

impl Row {
    pub fn place(&self, unit: UnitRef) -> SourceLine {
        SourceLine { file: file_path(unit, self.file), line: self.line }
    }
}

impl LineTable {
    pub fn read(unit: UnitRef, code: &LinkedCode) -> gimli::Result<Self> {
        let (mut sequences, mut open) = (Vec::new(), Vec::<Row>::new());
        if let Some(program) = unit.line_program.clone() {
            let mut rows = program.rows();
            while let Some((_, row)) = rows.next_row()? {
                let address = row.address();
                if row.end_sequence() {
                    let range = open.first().map(|first| first.address..address).filter(|range| code.has(range));
                    sequences.extend(range.zip(Some(std::mem::take(&mut open))));
                } else {
                    let line = row.line().and_then(|line| line.get().try_into().ok()).unwrap_or(0);
                    open.push(Row { address, file: row.file_index(), line, is_statement: row.is_stmt() });
                }
            }
        }
        Ok(Self { ranges: sequences.iter().map(|(range, _)| range.clone()).zip(0..).collect(), sequences })
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.sequences.iter().map(|(range, _)| range.clone())
    }

    /// The rows of the stretch of code that holds the address, in order.
    pub fn sequence(&self, address: u64) -> &[Row] {
        self.ranges.at(address).map_or(&[], |&position| &self.sequences[position].1)
    }

    /// The row in force at the address.
    pub fn at(&self, address: u64) -> Option<&Row> {
        let rows = self.sequence(address);
        rows[..rows.partition_point(|row| row.address <= address)].last()
    }

    /// The first statement at exactly this address. Optimized code has several at one, and the previous function may
    /// end there with a row that is no statement.
    pub fn opening(&self, address: u64) -> Option<&Row> {
        let rows = self.sequence(address);
        let from_here = rows[rows.partition_point(|row| row.address < address)..].iter();
        from_here.take_while(|row| row.address == address).find(|row| row.is_statement && row.line != 0)
    }
}
