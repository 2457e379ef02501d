//! The compiled `solver.c`, and the addresses of its lines.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use omprun_symbols::{Module, ModuleId, Search, SourceFrame};

pub const BUILD_ID: [u8; 4] = [0x0a, 0x0b, 0x0c, 0x0d];

/// Where the linker puts all of a small module, for any processor.
pub const ADDRESSES: Range<u64> = 0x100..0x21000;

pub struct Program {
    pub path: PathBuf,
    code: Vec<(u64, Vec<SourceFrame>)>,
}

pub static SOLVER: LazyLock<Program> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (path, draft) = (folder.join("solver"), folder.join(format!("solver.{}", std::process::id())));
    let mut gcc = Command::new("gcc");
    gcc.current_dir(source_folder()).args(["-g", "-fopenmp", "-pie", "-fPIE", "-Wl,--build-id=0x0a0b0c0d"]);
    gcc.arg(format!("-fdebug-prefix-map={}=/src", source_folder().display())).arg("solver.c").arg("-o").arg(&draft);
    assert!(gcc.status().expect("these tests need gcc").success());
    std::fs::rename(draft, &path).unwrap();
    let id = ModuleId { path: path.clone(), build_id: BUILD_ID.into(), ..ModuleId::default() };
    let module = Module::open(&id, &Search::default());
    Program { path, code: (0x400..0x2000).map(|address| (address, module.resolve(address))).collect() }
});

pub fn source_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli").canonicalize().unwrap()
}

impl Program {
    pub fn line(&self, line: u32) -> u64 {
        self.first(|chain| chain[chain.len() - 1].line == line)
    }

    /// The last bytes of a line's code. Those of a `for` are inside its loop.
    pub fn end_of_line(&self, line: u32, back: usize) -> u64 {
        self.code
            .iter()
            .rev()
            .filter(|(_, chain)| chain[chain.len() - 1].line == line)
            .nth(back)
            .expect("no such code")
            .0
    }

    pub fn function(&self, name: &str) -> u64 {
        self.first(|chain| chain[0].function == name)
    }

    /// The entry of the outlined body in this function.
    pub fn body(&self, parent: &str) -> u64 {
        self.first(|chain| chain[0].outlined.as_ref().is_some_and(|it| it.parent.as_deref() == Some(parent)))
    }

    fn first(&self, is_wanted: impl Fn(&[SourceFrame]) -> bool) -> u64 {
        self.code.iter().find(|(_, chain)| is_wanted(chain)).expect("no such code").0
    }
}
