//! A loaded object's program headers, through checked reads.

use core::ops::Range;

use libc::{Elf64_Ehdr, Elf64_Phdr};
use omprun_sys::arch::PAGE;
use omprun_sys::os::{self, checked};

pub const MAX_BUILD_ID: usize = 64;

/// What the program headers say, in run-time addresses.
pub struct Layout {
    pub range: Range<u64>,
    pub first_mapping: Range<u64>,
    pub eh_frame_hdr: u64,
    /// The readable segment that holds `.eh_frame_hdr`.
    pub tables: Range<u64>,
    pub build_id: Range<u64>,
}

impl Layout {
    pub fn read(bias: u64, is_program: bool) -> Option<Self> {
        let (table, count) = if is_program {
            (os::auxiliary(libc::AT_PHDR), os::auxiliary(libc::AT_PHNUM))
        } else {
            // SAFETY: an ELF header is plain numbers.
            let header =
                unsafe { checked::value::<Elf64_Ehdr>(bias) }.filter(|it| it.e_ident.starts_with(b"\x7fELF"))?;
            (bias.wrapping_add(header.e_phoff), header.e_phnum.into())
        };
        let mut layout = Self { range: 0..0, first_mapping: 0..0, eh_frame_hdr: 0, tables: 0..0, build_id: 0..0 };
        let segment_at = |position: u64| {
            // SAFETY: a program header is plain numbers.
            unsafe { checked::value::<Elf64_Phdr>(table.wrapping_add(position * size_of::<Elf64_Phdr>() as u64)) }
        };
        // The loadable segments come first, so this pass goes backwards to know the others by then.
        for position in (0..count).rev() {
            let segment = segment_at(position)?;
            let start = bias.wrapping_add(segment.p_vaddr);
            let end = start.checked_add(segment.p_memsz)?;
            match segment.p_type {
                libc::PT_LOAD => {
                    layout.first_mapping = start - start % PAGE as u64..end.checked_next_multiple_of(PAGE as u64)?;
                    layout.range = start..end.max(layout.range.end);
                    if segment.p_flags & libc::PF_R != 0 && (start..end).contains(&layout.eh_frame_hdr) {
                        layout.tables = start..end;
                    }
                }
                libc::PT_GNU_EH_FRAME => layout.eh_frame_hdr = start,
                libc::PT_NOTE if layout.build_id.is_empty() => {
                    layout.build_id = find_build_id(start..end, segment.p_align.clamp(4, 8)).unwrap_or(0..0);
                }
                _ => {}
            }
        }
        Some(layout)
    }

    /// In the file. Linkers put the notes in the segment that the file begins with.
    pub fn build_id_offset(&self) -> u64 {
        self.build_id.start.wrapping_sub(self.first_mapping.start)
    }
}

fn find_build_id(mut notes: Range<u64>, alignment: u64) -> Option<Range<u64>> {
    const NT_GNU_BUILD_ID: u32 = 3;
    while notes.start + 16 <= notes.end {
        // SAFETY: plain numbers.
        let [name_bytes, bytes, kind, name] = unsafe { checked::value::<[u32; 4]>(notes.start) }?;
        let content = (notes.start + 12 + u64::from(name_bytes)).next_multiple_of(alignment);
        if kind == NT_GNU_BUILD_ID && name.to_ne_bytes() == *b"GNU\0" && bytes as usize <= MAX_BUILD_ID {
            return Some(content..content + u64::from(bytes));
        }
        notes.start = (content + u64::from(bytes)).next_multiple_of(alignment);
    }
    None
}
