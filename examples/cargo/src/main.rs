//! Prints the ten commonest words of a file.
use std::collections::BTreeMap;

#[inline(never)]
fn count_words(text: &str) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for word in text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()) {
        *counts.entry(word.to_lowercase()).or_insert(0) += 1;
    }
    counts
}

fn main() {
    let path = std::env::args().nth(1).expect("usage: words FILE");
    let text = std::fs::read_to_string(path).expect("cannot read the file");
    let mut counts: Vec<_> = count_words(&text).into_iter().collect();
    counts.sort_by(|a, b| b.1.cmp(&a.1));
    for (word, count) in counts.iter().take(10) {
        println!("{count:6} {word}");
    }
}
