//! The bytes of the code and its tables, PLT entries, and where call instructions go.

use crate::arch;
use object::{Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget, SectionKind};
use omprun_machine::Target;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// What the dynamic loader puts in a GOT slot.
#[derive(Clone, Copy)]
pub enum Import<'a> {
    Named(&'a str),
    /// What the `ifunc` at this address selects.
    Selected {
        resolver: u64,
    },
    Unknown,
}

pub enum Callee<'a> {
    Import(Import<'a>),
    Local { address: u64 },
    Pointer,
}

struct Code<'a> {
    address: u64,
    bytes: &'a [u8],
    is_plt: bool,
}

pub struct Calls<'a> {
    pub architecture: object::Architecture,
    code: Vec<Code<'a>>,
    /// Read-only data by its address, which holds the tables of `switch` statements.
    constants: Vec<(u64, &'a [u8])>,
    got: Vec<Range<u64>>,
    slots: FxHashMap<u64, Import<'a>>,
}

fn is_plt(section: &object::Section) -> bool {
    matches!(section.name(), Ok(".plt" | ".plt.sec" | ".plt.got" | ".iplt"))
}

impl<'a> Calls<'a> {
    pub fn read(file: &object::File<'a>) -> Self {
        let code = file.sections().filter(|section| section.kind() == SectionKind::Text).filter_map(|section| {
            Some(Code { address: section.address(), bytes: section.data().ok()?, is_plt: is_plt(&section) })
        });
        let constants = file.sections().filter(|section| section.kind() == SectionKind::ReadOnlyData);
        let constants = constants.filter_map(|section| Some((section.address(), section.data().ok()?))).collect();
        let got: Vec<_> = file
            .sections()
            .filter(|section| matches!(section.name(), Ok(".got" | ".got.plt")))
            .map(|section| section.address()..section.address().saturating_add(section.size()))
            .collect();
        let symbols = file.dynamic_symbol_table();
        let relocations = file.dynamic_relocations().into_iter().flatten();
        let slots = relocations.filter(|(slot, _)| got.iter().any(|got| got.contains(slot)));
        let slots = slots.filter_map(|(slot, relocation)| match relocation.target() {
            RelocationTarget::Symbol(index) => {
                Some((slot, Import::Named(symbols.as_ref()?.symbol_by_index(index).ok()?.name().ok()?)))
            }
            _ => Some((slot, Import::Selected { resolver: relocation.addend() as u64 })),
        });
        Calls { architecture: file.architecture(), code: code.collect(), constants, slots: slots.collect(), got }
    }

    /// The target of the PLT entry that holds `address`, if it is in one.
    pub fn plt_entry(&self, address: u64) -> Option<Import<'a>> {
        let (code, offset) = self.code_at(address).filter(|(code, _)| code.is_plt)?;
        let slot = arch::plt_slot(self.architecture, code.bytes, code.address, offset);
        Some(slot.map_or(Import::Unknown, |slot| self.import(slot)))
    }

    pub fn callee(&self, call_last_byte: u64) -> Option<Callee<'a>> {
        let (code, offset) = self.code_at(call_last_byte)?;
        let readings = arch::calls_ending(self.architecture, &code.bytes[..=offset], call_last_byte.wrapping_add(1));
        readings.into_iter().find_map(|target| self.callee_at(target))
    }

    /// `None` if the target is outside the module's code.
    pub fn callee_at(&self, target: Target) -> Option<Callee<'a>> {
        match target {
            Target::Direct(address) => {
                self.code_at(address)?;
                Some(self.plt_entry(address).map_or(Callee::Local { address }, Callee::Import))
            }
            Target::Through { slot } if self.got.iter().any(|got| got.contains(&slot)) => {
                Some(Callee::Import(self.import(slot)))
            }
            Target::Through { .. } | Target::Computed => Some(Callee::Pointer),
        }
    }

    /// The code or constants from this address to the end of their section.
    pub fn bytes(&self, address: u64) -> &'a [u8] {
        let sections = self.code.iter().map(|code| (code.address, code.bytes)).chain(self.constants.iter().copied());
        let mut rests =
            sections.filter_map(|(start, bytes)| bytes.get(usize::try_from(address.checked_sub(start)?).ok()?..));
        rests.find(|rest| !rest.is_empty()).unwrap_or_default()
    }

    fn import(&self, slot: u64) -> Import<'a> {
        self.slots.get(&slot).copied().unwrap_or(Import::Unknown)
    }

    fn code_at(&self, address: u64) -> Option<(&Code<'a>, usize)> {
        self.code.iter().find_map(|code| {
            let offset = usize::try_from(address.checked_sub(code.address)?).ok()?;
            (offset < code.bytes.len()).then_some((code, offset))
        })
    }
}
