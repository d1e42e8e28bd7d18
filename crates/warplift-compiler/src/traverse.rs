//! Searches of any directed graph, which is given as a function from a node to its successors.

use std::collections::HashSet;
use std::hash::Hash;

use indexmap::IndexSet;

/// `starts`, and every node that `next` leads to from them, nearest first.
pub fn closure<T: Copy + Eq + Hash, I: IntoIterator<Item = T>>(
    starts: impl IntoIterator<Item = T>,
    mut next: impl FnMut(T) -> I,
) -> IndexSet<T> {
    let mut found = IndexSet::from_iter(starts);
    let mut done = 0;
    while let Some(&node) = found.get_index(done) {
        found.extend(next(node));
        done += 1;
    }
    found
}

/// The same nodes, depth first. Each comes after its successors, except along a cycle.
pub fn postorder<T: Copy + Eq + Hash, I: IntoIterator<Item = T>>(
    starts: impl IntoIterator<Item = T>,
    next: impl Fn(T) -> I,
) -> Vec<T> {
    let mut order = Vec::new();
    let mut seen = HashSet::new();
    for start in starts {
        let mut path = Vec::from_iter(seen.insert(start).then(|| (start, next(start).into_iter())));
        while let Some((_, successors)) = path.last_mut() {
            match successors.find(|&node| seen.insert(node)) {
                Some(node) => path.push((node, next(node).into_iter())),
                None => order.extend(path.pop().map(|(node, _)| node)),
            }
        }
    }
    order
}

/// Those of the same nodes that lead to no cycle.
pub fn acyclic<T: Copy + Eq + Hash, I: IntoIterator<Item = T>>(
    starts: impl IntoIterator<Item = T>,
    next: impl Fn(T) -> I,
) -> HashSet<T> {
    let mut found = HashSet::new();
    for node in postorder(starts, &next) {
        if next(node).into_iter().all(|successor| found.contains(&successor)) {
            found.insert(node);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn searches_a_diamond_beside_a_cycle() {
        let edges: [&[usize]; 6] = [&[1, 4], &[2, 3], &[3], &[], &[5], &[4, 3]];
        let next = |node: usize| edges[node].iter().copied();
        assert_eq!(Vec::from_iter(closure([0, 0], next)), [0, 1, 4, 2, 3, 5]);
        assert_eq!(postorder([0, 5], next), [3, 2, 1, 5, 4, 0]);
        assert_eq!(acyclic([0], next), HashSet::from([1, 2, 3]));
    }
}
