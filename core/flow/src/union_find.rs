//! Union-find.

/// Disjoint sets of the numbers below some count. The root of each set is its least member.
pub struct UnionFind(Vec<u32>);

impl UnionFind {
    pub fn new(count: u32) -> UnionFind {
        UnionFind((0..count).collect())
    }

    pub fn root(&mut self, mut member: u32) -> u32 {
        while self.0[member as usize] != member {
            let above = self.0[self.0[member as usize] as usize];
            self.0[member as usize] = above;
            member = above;
        }
        member
    }

    pub fn unite(&mut self, one: u32, other: u32) {
        let (one, other) = (self.root(one), self.root(other));
        self.0[one.max(other) as usize] = one.min(other);
    }
}
