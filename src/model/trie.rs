//! Matches a key or a pattern against many topic patterns at once.

use super::pattern::{Pattern, Word};
use std::collections::{HashMap, HashSet};

/// A position in [`Trie::nodes`].
type NodeId = usize;

const ROOT: NodeId = 0;

/// Numbered patterns, merged by their common beginnings.
pub struct Trie<'t> {
    nodes: Vec<Node>,
    /// The child that a node has for a literal word.
    literal_children: HashMap<(NodeId, &'t str), NodeId>,
}

#[derive(Default)]
struct Node {
    /// The children that take exactly one word: those for literals, and the one for `*`.
    one_word_children: Vec<NodeId>,
    star_child: Option<NodeId>,
    hash_child: Option<NodeId>,
    /// Whether this node stands for a `#`, and so can take any number of further words.
    is_hash: bool,
    /// The numbers of the patterns that end here.
    pattern_ids: Vec<usize>,
}

pub struct Overlap {
    /// In ascending order.
    pub pattern_ids: Vec<usize>,
    /// How many nodes were visited to find them.
    pub work: usize,
}

impl<'t> Trie<'t> {
    pub fn new(patterns: impl Iterator<Item = (usize, Pattern<'t>)>) -> Trie<'t> {
        let mut trie = Trie {
            nodes: vec![Node::default()],
            literal_children: HashMap::with_capacity(patterns.size_hint().0),
        };
        for (id, pattern) in patterns {
            let mut node = ROOT;
            for word in pattern {
                node = trie.child(node, word);
            }
            trie.nodes[node].pattern_ids.push(id);
        }
        trie
    }

    /// The child of `parent` for `word`, which is added if it is new.
    fn child(&mut self, parent: NodeId, word: Word<'t>) -> NodeId {
        let unused = self.nodes.len();
        let child = match word {
            Word::Literal(text) => *self
                .literal_children
                .entry((parent, text))
                .or_insert(unused),
            Word::One => *self.nodes[parent].star_child.get_or_insert(unused),
            Word::Any => *self.nodes[parent].hash_child.get_or_insert(unused),
        };
        if child == unused {
            let is_hash = word == Word::Any;
            if !is_hash {
                self.nodes[parent].one_word_children.push(child);
            }
            self.nodes.push(Node {
                is_hash,
                ..Node::default()
            });
        }
        child
    }

    /// The patterns that have some key in common with `query`.
    ///
    /// No node is visited twice at the same position of the query, so no pattern can make this slow.
    pub fn overlapping(&self, query: &[Word]) -> Overlap {
        let query_has_hash = query.contains(&Word::Any);
        let mut overlap = Overlap {
            pattern_ids: Vec::new(),
            work: 0,
        };
        let mut visited = HashSet::new();
        let mut pending = vec![(ROOT, 0)];
        while let Some((id, position)) = pending.pop() {
            let node = &self.nodes[id];
            // Only a `#`, on either side, can lead to the same place in two ways.
            if (query_has_hash || node.is_hash) && !visited.insert((id, position)) {
                continue;
            }
            overlap.work += 1;
            if let Some(child) = node.hash_child {
                pending.push((child, position));
            }
            let Some(&word) = query.get(position) else {
                overlap.pattern_ids.extend(&node.pattern_ids);
                continue;
            };
            if node.is_hash || word == Word::Any {
                pending.push((id, position + 1));
            }
            let children = node.one_word_children.iter();
            match word {
                Word::Literal(text) => {
                    let matching = [
                        self.literal_children.get(&(id, text)).copied(),
                        node.star_child,
                    ];
                    pending.extend(
                        matching
                            .into_iter()
                            .flatten()
                            .map(|child| (child, position + 1)),
                    );
                }
                Word::One => pending.extend(children.map(|&child| (child, position + 1))),
                // The query's `#` takes the child's word, and may take more.
                Word::Any => pending.extend(children.map(|&child| (child, position))),
            }
        }
        overlap.pattern_ids.sort_unstable();
        overlap
    }
}
