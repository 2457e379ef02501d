//! Man pages and shell completions, made from a command line's definition so that they cannot fall behind it.

use std::path::Path;
use std::{fs, io};

use clap::Command;
use clap_complete::{Shell, generate_to};

/// Where `man` and the shells look, below a prefix such as `/usr/local`.
const MAN_PAGES: &str = "share/man/man1";
const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "share/bash-completion/completions"),
    (Shell::Zsh, "share/zsh/site-functions"),
    (Shell::Fish, "share/fish/vendor_completions.d"),
];

/// Writes a page for the command and for each subcommand, and a completion script for each shell.
pub fn write(mut command: Command, prefix: &Path) -> io::Result<()> {
    let made = |folder| fs::create_dir_all(prefix.join(folder)).map(|()| prefix.join(folder));
    clap_mangen::generate_to(command.clone(), made(MAN_PAGES)?)?;
    let name = command.get_name().to_owned();
    for (shell, folder) in COMPLETIONS {
        generate_to(shell, &mut command, &name, made(folder)?)?;
    }
    Ok(())
}
