//! No crate's top-level modules depend on each other in a circle.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use omprun_tests::{repository, scratch};
use proc_macro2::{TokenStream, TokenTree};
use serde_json::Value;
use syn::visit::{self, Visit};
use syn::{ItemMacro, ItemMod, ItemUse, UseTree};

/// For each top-level module the others that it names, each with a file that does so.
type Graph = BTreeMap<String, BTreeMap<String, PathBuf>>;

/// Reads a crate from its root down, unit tests and all `cfg` branches included.
#[derive(Default)]
struct Scan {
    source_folder: PathBuf,
    file: PathBuf,
    /// The path of the module that is being read.
    module: Vec<String>,
    /// For each name in the crate's root, the top-level module that it is, or that it comes from.
    origins: BTreeMap<String, String>,
    /// A top-level module, a name in the root that it uses, and where.
    uses: BTreeSet<(String, String, PathBuf)>,
}

impl Scan {
    fn read(&mut self, file: PathBuf) {
        let text = fs::read_to_string(&file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        let syntax = syn::parse_file(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        let outer = std::mem::replace(&mut self.file, file);
        self.visit_file(&syntax);
        self.file = outer;
    }

    /// Notes a path if it goes through the crate's root.
    fn note(&mut self, path: &[String]) {
        let Some(top) = self.module.first() else { return };
        let path = path.strip_prefix(&["self".to_owned()]).unwrap_or(path);
        let supers = path.iter().take_while(|segment| *segment == "super").count();
        let in_root = match path {
            [first, name, ..] if first == "crate" => Some(name),
            _ => path.get(supers).filter(|_| supers == self.module.len()),
        };
        self.uses.extend(in_root.map(|name| (top.clone(), name.clone(), self.file.clone())));
    }

    fn import(&mut self, prefix: &[String], tree: &UseTree) {
        let (last, name) = match tree {
            UseTree::Path(it) => return self.import(&[prefix, &[it.ident.to_string()]].concat(), &it.tree),
            UseTree::Group(it) => return it.items.iter().for_each(|tree| self.import(prefix, tree)),
            UseTree::Name(it) => (it.ident.to_string(), it.ident.to_string()),
            UseTree::Rename(it) => (it.ident.to_string(), it.rename.to_string()),
            UseTree::Glob(_) => ("*".to_owned(), "*".to_owned()),
        };
        let path = [prefix, &[last]].concat();
        self.note(&path);
        if self.module.is_empty() {
            assert!(name != "*", "{}: a glob in the root hides where names come from", self.file.display());
            let origin = path.into_iter().find(|segment| segment != "crate" && segment != "self");
            self.origins.extend(origin.map(|origin| (name, origin)));
        }
    }

    /// A macro's arguments and body have no syntax tree, so their paths are found among the tokens.
    fn scan_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens {
            match token {
                TokenTree::Punct(it) if it.as_char() == ':' => colons += 1,
                TokenTree::Ident(name) => {
                    if std::mem::take(&mut colons) != 2 {
                        path.clear();
                    }
                    path.push(name.to_string());
                    self.note(&path);
                }
                TokenTree::Group(group) => self.scan_tokens(group.stream()),
                _ => path.clear(),
            }
        }
    }
}

impl Visit<'_> for Scan {
    fn visit_item_mod(&mut self, item: &ItemMod) {
        self.module.push(item.ident.to_string());
        self.origins.insert(self.module[0].clone(), self.module[0].clone());
        if item.content.is_some() {
            visit::visit_item_mod(self, item);
        } else {
            let stem = self.source_folder.join(self.module.join("/"));
            let flat = stem.with_extension("rs");
            self.read(if flat.exists() { flat } else { stem.join("mod.rs") });
        }
        self.module.pop();
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        self.import(&[], &item.tree);
    }

    fn visit_item_macro(&mut self, item: &ItemMacro) {
        if item.attrs.iter().any(|attribute| attribute.path().is_ident("macro_export")) {
            self.origins.extend(item.ident.as_ref().map(ToString::to_string).zip(self.module.first().cloned()));
        }
        visit::visit_item_macro(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.note(&Vec::from_iter(path.segments.iter().map(|segment| segment.ident.to_string())));
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.scan_tokens(call.tokens.clone());
    }
}

fn graph(root: &Path) -> Graph {
    let mut scan = Scan { source_folder: root.parent().unwrap().to_owned(), ..Scan::default() };
    scan.read(root.to_owned());
    let mut graph = Graph::new();
    for (module, name, file) in &scan.uses {
        let origins = scan.origins.iter().filter(|(known, _)| name == "*" || name == *known).map(|(_, origin)| origin);
        for origin in origins.filter(|origin| *origin != module) {
            let file = file.strip_prefix(&scan.source_folder).unwrap().to_owned();
            graph.entry(module.clone()).or_default().entry(origin.clone()).or_insert(file);
        }
    }
    graph
}

/// The shortest cycle through a module, starting at its first module in the alphabet.
fn cycle_through<'a>(graph: &'a Graph, start: &'a String) -> Option<Vec<&'a String>> {
    let (mut paths, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(mut path) = paths.pop_front() {
        let Some(next) = graph.get(path[path.len() - 1]) else { continue };
        if next.contains_key(start) {
            let first = (0..path.len()).min_by_key(|&position| path[position])?;
            path.rotate_left(first);
            return Some(path);
        }
        paths.extend(next.keys().filter(|module| seen.insert(*module)).map(|module| [&path[..], &[module]].concat()));
    }
    None
}

/// Each as `a (a.rs) -> b (b/mod.rs) -> a`, with the file that names the next module.
fn cycles(root: &Path) -> Vec<String> {
    let graph = graph(root);
    let describe = |cycle: Vec<&String>| {
        let steps = cycle.iter().zip(cycle.iter().cycle().skip(1));
        let steps = steps.map(|(&from, &to)| format!("{from} ({}) -> ", graph[from][to].display()));
        steps.collect::<String>() + cycle[0]
    };
    let cycles: BTreeSet<_> = graph.keys().filter_map(|module| cycle_through(&graph, module)).collect();
    cycles.into_iter().map(describe).collect()
}

/// The root files of the workspace's libraries and executables.
fn crate_roots() -> Vec<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    let output =
        cargo.current_dir(repository()).args(["metadata", "--no-deps", "--format-version=1"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let targets = metadata["packages"].as_array().unwrap().iter().flat_map(|it| it["targets"].as_array().unwrap());
    let files = targets.map(|target| PathBuf::from(target["src_path"].as_str().unwrap()));
    files.filter(|file| file.ends_with("src/lib.rs") || file.ends_with("src/main.rs")).collect()
}

#[test]
fn no_crate_has_a_cycle_between_its_modules() {
    let roots = crate_roots();
    assert!(roots.iter().any(|root| root.ends_with("crates/measure/src/lib.rs")), "{roots:?}");
    let in_crate = |root: &PathBuf| Vec::from_iter(cycles(root).iter().map(|it| format!("{}: {it}", root.display())));
    let found: Vec<_> = roots.iter().flat_map(in_crate).collect();
    assert!(found.is_empty(), "modules depend on each other:\n{}", found.join("\n"));
}

/// In a crate whose module `b` uses its module `a`.
fn cycles_if_a_is(text: &str) -> Vec<String> {
    let folder = scratch();
    let root = "mod a; mod b; pub use b::{Thing, Other as Renamed};";
    let b = "use crate::a::A; #[macro_export] macro_rules! shout { () => {} }";
    for (name, text) in [("lib.rs", root), ("a.rs", text), ("b.rs", b)] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    cycles(&folder.path().join("lib.rs"))
}

#[test]
fn each_way_to_name_a_module_counts() {
    for text in [
        "use crate::b::Thing;",
        "use crate::{a::A, b::{self, Thing}};",
        "use super::b;",
        "use super::*;",
        "use crate::Thing;",
        "fn f(_: Vec<crate::Renamed>) {}",
        "mod inner { fn f() { super::super::b::g() } }",
        "fn f() { println!(\"{:?}\", S { field: crate::b::g() }) }",
        "macro_rules! m { () => { $crate::b::g() } }",
        "fn f() { crate::shout!() }",
    ] {
        assert_eq!(cycles_if_a_is(text), ["a (a.rs) -> b (b.rs) -> a"], "{text}");
    }
}

#[test]
fn what_only_looks_like_another_module_does_not_count() {
    for text in [
        "/// See [`crate::b`].\npub(crate) const A: &str = \"crate::b\";",
        "mod b {} mod inner { use super::b; use super::*; }",
        "use other::b::Thing; use crate::a::A;",
    ] {
        assert_eq!(cycles_if_a_is(text), [""; 0], "{text}");
    }
}
