//! The bytes of one ELF file.

use memmap2::Mmap;
use object::{Object, ObjectSection};
use omprun_io::Readers;
use std::ffi::OsStr;
use std::fs::{self, OpenOptions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub struct Image {
    pub path: PathBuf,
    pub modified_ns: u64,
    pub readers: Readers,
    bytes: Box<dyn AsRef<[u8]> + Send + Sync>,
}

impl Image {
    pub fn open(path: &Path) -> io::Result<Image> {
        // Opening a FIFO waits for a writer, and opening a device can have effects.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
        let metadata = file.metadata()?;
        let modified_ns =
            (metadata.mtime() as u64).wrapping_mul(1_000_000_000).wrapping_add(metadata.mtime_nsec() as u64);
        // A search folder may hold huge files of data.
        let mut magic = [0; 4];
        if file.read_exact_at(&mut magic, 0).is_err() || magic != object::elf::ELFMAG {
            return Err(io::Error::other("not an ELF file"));
        }
        // SAFETY: sound while nobody rewrites the file in place. Linkers, package managers and `store` replace
        // a file by a new one, which leaves this mapping as it is.
        let bytes: Box<dyn AsRef<[u8]> + Send + Sync> = match unsafe { Mmap::map(&file) } {
            Ok(mapping) => Box::new(mapping),
            // If memory is what it lacks, the allocator says so. The file must not pass for absent or damaged.
            Err(_) => Box::new(fs::read(path)?),
        };
        Ok(Image { path: path.to_owned(), modified_ns, readers: Readers::of(&metadata), bytes })
    }

    /// The ELF file in `.gnu_debugdata`, in which Fedora and RHEL keep the symbols that they strip.
    pub fn packed_symbols(&self) -> Option<Image> {
        /// Real ones have a few megabytes.
        const MOST_KB: u32 = 256 << 10;
        let (packed, mut bytes) = (self.elf()?.section_by_name(".gnu_debugdata")?.data().ok()?, Vec::new());
        let unpacked = lzma_rust2::XzReader::new_mem_limit(packed, false, MOST_KB);
        unpacked.take(u64::from(MOST_KB) << 10).read_to_end(&mut bytes).ok()?;
        Some(Image { path: self.path.clone(), bytes: Box::new(bytes), ..*self })
    }

    /// The vDSO of this process, which is the measured one's if both ran on the same kernel.
    pub fn own_vdso() -> Option<Image> {
        // SAFETY: `getauxval` has no preconditions.
        let start = unsafe { libc::getauxval(libc::AT_SYSINFO_EHDR) } as *const libc::Elf64_Ehdr;
        // SAFETY: the kernel gives null or the address of an ELF header that stays mapped.
        let header = unsafe { start.as_ref() }?;
        let size = header.e_shoff as usize + usize::from(header.e_shnum) * usize::from(header.e_shentsize);
        // SAFETY: the kernel maps the whole file, which ends with its section headers, read-only and for good.
        let bytes: &'static [u8] = unsafe { std::slice::from_raw_parts(start.cast(), size) };
        Some(Image { path: PathBuf::new(), modified_ns: 0, readers: Readers::All, bytes: Box::new(bytes) })
    }

    pub fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    pub fn parse(&self) -> object::Result<object::File<'_>> {
        object::File::parse(self.bytes())
    }

    pub fn elf(&self) -> Option<object::File<'_>> {
        self.parse().ok()
    }

    pub fn has_build_id(&self, build_id: &[u8]) -> bool {
        !build_id.is_empty() && self.elf().is_some_and(|elf| elf.build_id() == Ok(Some(build_id)))
    }

    /// The name and CRC of its separate debug file.
    pub fn debug_link(&self) -> Option<(&Path, u32)> {
        self.elf()?.gnu_debuglink().ok()?.map(|(name, crc)| (Path::new(OsStr::from_bytes(name)), crc))
    }

    /// A debug file has its binary's build id, but not its code.
    pub fn has_code(&self) -> bool {
        self.has_section(".text")
    }

    pub fn has_dwarf(&self) -> bool {
        self.has_section(".debug_info") || self.has_section(".zdebug_info")
    }

    pub fn has_symbols(&self) -> bool {
        self.has_section(".symtab")
    }

    fn has_section(&self, name: &str) -> bool {
        let is_filled = |section: object::Section| section.file_range().is_some_and(|(_, size)| size > 0);
        self.elf().is_some_and(|elf| elf.section_by_name(name).is_some_and(is_filled))
    }
}
