//! The edges of a graph, in compressed rows.

pub struct Adjacency {
    neighbours: Vec<usize>,
    /// Where the neighbours of each node start, and where the last ones end.
    starts: Vec<usize>,
}

impl Adjacency {
    /// Lists for each of `count` nodes those whose `edges` lead to it.
    pub fn reversed<Edges: Iterator<Item = usize>>(
        count: usize,
        edges: impl Fn(usize) -> Edges,
    ) -> Adjacency {
        let mut starts = vec![0; count + 1];
        (0..count).flat_map(&edges).for_each(|target| starts[target] += 1);
        (1..=count).for_each(|node| starts[node] += starts[node - 1]);
        // Each row is filled from its end, which leaves `starts` at its beginning.
        let mut neighbours = vec![0; starts[count]];
        for source in (0..count).rev() {
            for target in edges(source) {
                starts[target] -= 1;
                neighbours[starts[target]] = source;
            }
        }
        Adjacency { neighbours, starts }
    }

    pub fn of(&self, node: usize) -> &[usize] {
        &self.neighbours[self.starts[node]..self.starts[node + 1]]
    }
}
