//! Places the nodes and edges of a picture in columns, from left to right.
//!
//! Nodes stand in the even columns. An edge has a slot of its own in every column that it crosses,
//! and its label stands in one of them, so no line runs through a node or a label.

use crate::analysis::picture::{Edge, Picture};

const MARGIN: f64 = 12.0;
const COLUMN_GAP: f64 = 26.0;
const ROW_GAP: f64 = 10.0;
/// How often the columns are passed over in each direction. More passes gain little.
const PASSES: usize = 4;

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub width: f64,
    pub height: f64,
}

/// The room of a node, of a label, or of an edge that passes through a column.
#[derive(Clone, Copy, Default)]
pub struct Slot {
    pub column: usize,
    pub size: Size,
    /// The edges of its column.
    pub left: f64,
    pub right: f64,
    /// Its vertical middle.
    pub y: f64,
}

/// The slots of one edge.
pub struct Path {
    /// From its source to its destination, both included.
    pub slots: Vec<usize>,
    pub label: usize,
}

pub struct Layout {
    /// The first ones are those of the picture's nodes, in their order.
    pub slots: Vec<Slot>,
    /// One for each of the picture's edges.
    pub paths: Vec<Path>,
    pub size: Size,
}

impl Layout {
    /// There is a size for each node of `picture`, and one for the label of each edge.
    pub fn of(picture: &Picture, node_sizes: &[Size], label_sizes: &[Size]) -> Layout {
        let mut layout = Layout {
            slots: Vec::new(),
            paths: Vec::new(),
            size: Size::default(),
        };
        for (rank, &size) in ranks(picture).into_iter().zip(node_sizes) {
            layout.add_slot(2 * rank, size);
        }
        for (edge, &size) in picture.edges.iter().zip(label_sizes) {
            layout.add_path(edge, size);
        }
        let mut columns = layout.columns();
        layout.place_across(&columns);
        layout.place_down(&mut columns);
        layout
    }

    fn add_slot(&mut self, column: usize, size: Size) -> usize {
        self.slots.push(Slot {
            column,
            size,
            ..Slot::default()
        });
        self.slots.len() - 1
    }

    fn add_path(&mut self, edge: &Edge, label_size: Size) {
        let from = self.slots[edge.from].column;
        let to = self.slots[edge.to].column;
        let crossed: Vec<_> = match from.cmp(&to) {
            std::cmp::Ordering::Less => (from + 1..to).collect(),
            std::cmp::Ordering::Greater => (to + 1..from).rev().collect(),
            // An edge from a node to itself turns round in the next column.
            std::cmp::Ordering::Equal => vec![from + 1],
        };
        let mut slots = vec![edge.from];
        for column in crossed {
            slots.push(self.add_slot(column, Size::default()));
        }
        slots.push(edge.to);
        let label = slots[1];
        self.slots[label].size = label_size;
        self.paths.push(Path { slots, label });
    }

    fn columns(&self) -> Vec<Vec<usize>> {
        let last = self.slots.iter().map(|slot| slot.column).max();
        let mut columns = vec![Vec::new(); last.map_or(0, |last| last + 1)];
        for (id, slot) in self.slots.iter().enumerate() {
            columns[slot.column].push(id);
        }
        columns
    }

    fn place_across(&mut self, columns: &[Vec<usize>]) {
        let mut left = MARGIN;
        for column in columns {
            let widths = column.iter().map(|&id| self.slots[id].size.width);
            let right = left + widths.fold(0.0, f64::max);
            for &id in column {
                self.slots[id].left = left;
                self.slots[id].right = right;
            }
            self.size.width = right + MARGIN;
            left = right + COLUMN_GAP;
        }
    }

    /// Moves each slot towards its neighbours, a column at a time, which untangles the edges.
    fn place_down(&mut self, columns: &mut [Vec<usize>]) {
        let mut on_the_left = vec![Vec::new(); self.slots.len()];
        let mut on_the_right = vec![Vec::new(); self.slots.len()];
        for pair in self.paths.iter().flat_map(|path| path.slots.windows(2)) {
            let mut pair = [pair[0], pair[1]];
            pair.sort_by_key(|&id| self.slots[id].column);
            let [left, right] = pair;
            on_the_left[right].push(left);
            on_the_right[left].push(right);
        }
        for _ in 0..PASSES {
            for column in columns.iter_mut() {
                self.align(column, &on_the_left);
            }
            for column in columns.iter_mut().rev() {
                self.align(column, &on_the_right);
            }
        }
        for column in columns.iter_mut() {
            self.align(column, &on_the_left);
        }
        // The fullest column has no room to move, so those before it line up with it.
        let fullest = (0..columns.len())
            .step_by(2)
            .max_by_key(|&position| columns[position].len());
        for column in columns.iter_mut().take(fullest.unwrap_or(0)).rev() {
            self.align(column, &on_the_right);
        }
        let quieter = quieter_neighbours(&on_the_left, &on_the_right);
        for between_nodes in columns.iter_mut().skip(1).step_by(2) {
            self.align(between_nodes, &quieter);
        }

        let tops = self.slots.iter().map(Slot::top);
        let shift = MARGIN - tops.fold(f64::INFINITY, f64::min);
        for slot in &mut self.slots {
            slot.y += shift;
            let bottom = slot.top() + slot.size.height;
            self.size.height = self.size.height.max(bottom + MARGIN);
        }
    }

    /// Puts each slot of `column` as near to the middle of its `neighbours` as the others allow.
    fn align(&mut self, column: &mut [usize], neighbours: &[Vec<usize>]) {
        for &id in column.iter() {
            if !neighbours[id].is_empty() {
                let sum: f64 = neighbours[id]
                    .iter()
                    .map(|&other| self.slots[other].y)
                    .sum();
                self.slots[id].y = sum / neighbours[id].len() as f64;
            }
        }
        column.sort_by(|&a, &b| self.slots[a].y.total_cmp(&self.slots[b].y));

        let mut stacks: Vec<Stack> = Vec::new();
        for &id in column.iter() {
            let mut stack = Stack::of(&self.slots[id]);
            while let Some(above) = stacks.pop_if(|above| above.top + above.height > stack.top) {
                stack = above.joined_with(&stack);
            }
            stacks.push(stack);
        }
        let mut ids = column.iter();
        for stack in stacks {
            let mut top = stack.top;
            for &id in ids.by_ref().take(stack.slots) {
                let slot = &mut self.slots[id];
                slot.y = top + slot.size.height / 2.0;
                top += slot.size.height + ROW_GAP;
            }
        }
    }
}

impl Slot {
    pub fn top(&self) -> f64 {
        self.y - self.size.height / 2.0
    }

    pub fn middle(&self) -> f64 {
        f64::midpoint(self.left, self.right)
    }
}

/// Slots of a column that would overlap, and so stand one directly below the other.
struct Stack {
    top: f64,
    height: f64,
    slots: usize,
}

impl Stack {
    fn of(slot: &Slot) -> Stack {
        Stack {
            top: slot.top(),
            height: slot.size.height + ROW_GAP,
            slots: 1,
        }
    }

    /// The joined stack stands where its slots are, on average, nearest to where they want to be.
    fn joined_with(&self, below: &Stack) -> Stack {
        let slots = self.slots + below.slots;
        let overlap = self.top + self.height - below.top;
        Stack {
            top: self.top - overlap * below.slots as f64 / slots as f64,
            height: self.height + below.height,
            slots,
        }
    }
}

/// For each slot, its neighbours on the side where fewer edges meet. A label that stands level with
/// that end is easy to tell from those of the other edges.
fn quieter_neighbours(on_the_left: &[Vec<usize>], on_the_right: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut quieter = Vec::new();
    for (left, right) in on_the_left.iter().zip(on_the_right) {
        let edges_left: usize = left.iter().map(|&id| on_the_right[id].len()).sum();
        let edges_right: usize = right.iter().map(|&id| on_the_left[id].len()).sum();
        if edges_right < edges_left {
            quieter.push(right.clone());
        } else {
            quieter.push(left.clone());
        }
    }
    quieter
}

/// For each node, how many nodes lie before it on the longest way there. Of a cycle, one edge does
/// not count, and is drawn from right to left. The two ends of an edge never have the same rank.
fn ranks(picture: &Picture) -> Vec<usize> {
    let mut successors = vec![Vec::new(); picture.nodes.len()];
    let mut has_predecessor = vec![false; picture.nodes.len()];
    for edge in picture.edges.iter().filter(|edge| edge.from != edge.to) {
        successors[edge.from].push(edge.to);
        has_predecessor[edge.to] = true;
    }
    let mut starts: Vec<_> = (0..picture.nodes.len()).collect();
    starts.sort_by_key(|&node| has_predecessor[node]);
    let mut is_seen = vec![false; picture.nodes.len()];
    let mut last_first = Vec::new();
    for start in starts {
        add_after_successors(start, &successors, &mut is_seen, &mut last_first);
    }

    let mut ranks = vec![0_usize; picture.nodes.len()];
    let mut is_ranked = vec![false; picture.nodes.len()];
    for &node in last_first.iter().rev() {
        is_ranked[node] = true;
        for &next in successors[node].iter().filter(|&&next| !is_ranked[next]) {
            ranks[next] = ranks[next].max(ranks[node] + 1);
        }
    }
    // A node that nothing leads to moves up to its successors, which keeps its edges short.
    for node in (0..ranks.len()).filter(|&node| !has_predecessor[node]) {
        if let Some(nearest) = successors[node].iter().map(|&next| ranks[next]).min() {
            ranks[node] = nearest.saturating_sub(1);
        }
    }
    ranks
}

/// A depth-first walk. It goes no deeper than a picture has nodes.
fn add_after_successors(
    node: usize,
    successors: &[Vec<usize>],
    is_seen: &mut [bool],
    order: &mut Vec<usize>,
) {
    if is_seen[node] {
        return;
    }
    is_seen[node] = true;
    for &next in &successors[node] {
        add_after_successors(next, successors, is_seen, order);
    }
    order.push(node);
}
