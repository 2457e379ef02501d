//! The frames that a view or a whole report is limited to.

use crate::{Frame, Tree};

/// The frames of one name or, if there are none, those with some text in their names.
#[derive(Clone, Debug)]
pub struct Focus {
    text: String,
    is_exact: bool,
}

impl Focus {
    /// `None` if no frame of the tree matches.
    pub fn in_tree(tree: &Tree, text: &str) -> Option<Self> {
        let choices = [true, false].map(|is_exact| Self { text: text.to_owned(), is_exact });
        choices.into_iter().find(|focus| tree.nodes().any(|node| focus.matches(&tree.location(node).frame)))
    }

    pub fn matches(&self, frame: &Frame) -> bool {
        if self.is_exact { frame.name == self.text } else { frame.name.contains(&self.text) }
    }
}
