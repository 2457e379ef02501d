//! Source positions.

use super::units::UnitRef;
use crate::locate::path_of;
use std::path::{Path, PathBuf};

#[derive(Clone, Default)]
pub struct SourceLine {
    pub file: Option<String>,
    pub line: u32,
}

impl From<addr2line::Location<'_>> for SourceLine {
    fn from(location: addr2line::Location) -> SourceLine {
        SourceLine { file: location.file.map(|file| tidy(Path::new(file))), line: location.line.unwrap_or(0) }
    }
}

/// The path of a file in the unit's line table, spelled as `addr2line` spells it.
pub fn file_path(unit: UnitRef, index: u64) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(index)?;
    let mut path = PathBuf::new();
    path.extend(unit.comp_dir.map(|folder| path_of(folder.slice())));
    let folder = file.directory(header).filter(|_| file.directory_index() != 0);
    for piece in folder.into_iter().chain([file.path_name()]) {
        path.push(path_of(unit.attr_string(piece).ok()?.slice()));
    }
    Some(tidy(&path))
}

/// Drops `.` and doubled slashes. `..` stays, because it may follow a symbolic link.
fn tidy(path: &Path) -> String {
    path.components().collect::<PathBuf>().to_string_lossy().into_owned()
}

/// The first statement at each address. Optimized code has several at one, and an ordinary lookup gives the last.
/// Rows that are not statements are left out: the previous function may end with one at the same address.
pub struct OpeningLines(Vec<Row>);

struct Row {
    address: u64,
    file: u64,
    line: u32,
}

impl OpeningLines {
    pub fn read(unit: UnitRef) -> gimli::Result<OpeningLines> {
        let mut statements = Vec::new();
        if let Some(program) = unit.line_program.clone() {
            let mut rows = program.rows();
            while let Some((_, row)) = rows.next_row()? {
                if row.end_sequence() {
                    // What is at the end of a sequence describes no instruction.
                    while statements.pop_if(|last: &mut Row| last.address == row.address()).is_some() {}
                } else if let Some(line) = row.line().filter(|_| row.is_stmt()) {
                    let line = line.get().try_into().unwrap_or(0);
                    statements.push(Row { address: row.address(), file: row.file_index(), line });
                }
            }
        }
        statements.sort_by_key(|row| row.address);
        statements.dedup_by_key(|row| row.address);
        Ok(OpeningLines(statements))
    }

    pub fn at(&self, unit: UnitRef, address: u64) -> Option<SourceLine> {
        let row = &self.0[self.0.binary_search_by_key(&address, |row| row.address).ok()?];
        Some(SourceLine { file: file_path(unit, row.file), line: row.line })
    }
}
