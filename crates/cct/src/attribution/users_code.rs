//! From an instruction near a sampled one to the user's own line.

use super::modules::Modules;
use crate::{NodeId, Place, Tree};

/// The node itself, or the nearest above it that is the user's.
pub fn node(tree: &Tree, modules: &Modules, node: NodeId) -> NodeId {
    tree.ancestry(node).find(|&node| modules.is_users_frame(&tree.location(node).frame)).unwrap_or(node)
}

/// The instruction is in the same stack frame as the `sampled` node. If it is a library's, the user's call stands for it.
pub fn place(tree: &Tree, modules: &Modules, sampled: NodeId, (module, address): (Option<u32>, u64)) -> Place {
    let own = modules.get(module).and_then(|module| {
        let chain = module.code(address);
        let symbol = chain.iter().rfind(|symbol| module.is_users(symbol) && symbol.location.line > 0)?;
        // Clang does not say whose body an outlined function is, but its construct does.
        let mut above = tree.ancestry(sampled).map(|node| &tree.location(node).frame);
        let construct = above.find(|frame| frame.kind.is_construct()).filter(|_| symbol.is_outlined);
        Some(Place {
            function: construct.unwrap_or(&symbol.location.frame).function.clone(),
            ..symbol.location.place()
        })
    });
    own.unwrap_or_else(|| tree.location(node(tree, modules, sampled)).place())
}
