use super::pattern::{Pattern, Word};
use std::collections::{HashMap, HashSet};

/// Numbered patterns, merged by their common beginnings.
pub struct Trie<'t> {
    nodes: Vec<Node>,
    literals: HashMap<(usize, &'t str), usize>,
}

#[derive(Default)]
struct Node {
    /// All but the `#` child.
    children: Vec<usize>,
    one: Option<usize>,
    any: Option<usize>,
    is_any: bool,
    ends: Vec<usize>,
}

impl<'t> Trie<'t> {
    pub fn new(patterns: impl Iterator<Item = (usize, Pattern<'t>)>) -> Trie<'t> {
        let mut nodes = vec![Node::default()];
        let mut literals = HashMap::with_capacity(patterns.size_hint().0);
        for (id, pattern) in patterns {
            let mut node = 0;
            for word in pattern {
                let next = nodes.len();
                let child = match word {
                    Word::Literal(text) => *literals.entry((node, text)).or_insert(next),
                    Word::One => *nodes[node].one.get_or_insert(next),
                    Word::Any => *nodes[node].any.get_or_insert(next),
                };
                if child == next {
                    nodes[node]
                        .children
                        .extend((word != Word::Any).then_some(child));
                    nodes.push(Node {
                        is_any: word == Word::Any,
                        ..Node::default()
                    });
                }
                node = child;
            }
            nodes[node].ends.push(id);
        }
        Trie { nodes, literals }
    }

    /// The patterns that share a key with `query`, in order, and the work that it took to find them.
    /// No pair of node and position is visited twice, so no pattern can make this slow.
    pub fn overlapping(&self, query: &[Word]) -> (Vec<usize>, usize) {
        let stretches = query.contains(&Word::Any);
        let (mut found, mut work) = (Vec::new(), 0);
        let mut seen = HashSet::new();
        let mut pending = vec![(0, 0)];
        while let Some((id, position)) = pending.pop() {
            let node = &self.nodes[id];
            if (stretches || node.is_any) && !seen.insert((id, position)) {
                continue;
            }
            work += 1;
            pending.extend(node.any.map(|child| (child, position)));
            let Some(word) = query.get(position) else {
                found.extend(&node.ends);
                continue;
            };
            if node.is_any || *word == Word::Any {
                pending.push((id, position + 1));
            }
            match *word {
                Word::Literal(text) => {
                    let children = self
                        .literals
                        .get(&(id, text))
                        .copied()
                        .into_iter()
                        .chain(node.one);
                    pending.extend(children.map(|child| (child, position + 1)));
                }
                Word::One => {
                    pending.extend(node.children.iter().map(|&child| (child, position + 1)))
                }
                Word::Any => pending.extend(node.children.iter().map(|&child| (child, position))),
            }
        }
        found.sort_unstable();
        (found, work)
    }
}
