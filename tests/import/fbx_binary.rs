//! An ASCII FBX with one record to a line, rewritten as a binary one.

/// A record's end, its count of values and their length in bytes, and the length of its name.
const RECORD_HEADER: usize = 13;

pub fn to_binary(ascii: &str) -> Vec<u8> {
    let mut file = [&b"Kaydara FBX Binary  \0\x1a\0"[..], &7400_u32.to_le_bytes()].concat();
    let mut open = Vec::new();
    let close = |file: &mut Vec<u8>, start: usize| {
        let end = file.len() as u32;
        file[start..start + 4].copy_from_slice(&end.to_le_bytes());
    };
    for line in
        ascii.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(';'))
    {
        let Some((name, rest)) = line.split_once(": ") else {
            file.extend([0; RECORD_HEADER]);
            close(&mut file, open.pop().unwrap());
            continue;
        };
        let start = file.len();
        let values = values(rest.trim_end_matches('{').trim());
        for number in [0, values.len(), values.concat().len()] {
            file.extend((number as u32).to_le_bytes());
        }
        file.push(name.len() as u8);
        file.extend(name.bytes().chain(values.concat()));
        if rest.ends_with('{') { open.push(start) } else { close(&mut file, start) }
    }
    file.extend([0; RECORD_HEADER]);
    file
}

fn values(text: &str) -> Vec<Vec<u8>> {
    match text.split_once("{ a: ") {
        Some((_, items)) => vec![array(items.trim_end_matches(" }"))],
        None => text.split_terminator(", ").map(value).collect(),
    }
}

fn array(items: &str) -> Vec<u8> {
    let numbers = items.split(", ").map(|item| item.parse::<f64>().unwrap());
    let bytes = Vec::from_iter(numbers.flat_map(f64::to_le_bytes));
    let header = [bytes.len() / 8, 0, bytes.len()].map(|number| (number as u32).to_le_bytes());
    [b"d", header.as_flattened(), &bytes].concat()
}

fn value(word: &str) -> Vec<u8> {
    if let Ok(whole) = word.parse::<i64>() {
        return [&b"L"[..], &whole.to_le_bytes()].concat();
    }
    if let Ok(real) = word.parse::<f64>() {
        return [&b"D"[..], &real.to_le_bytes()].concat();
    }
    let text = word.trim_matches('"');
    let text =
        text.split_once("::").map_or(text.into(), |(tag, name)| format!("{name}\0\x01{tag}"));
    [&b"S"[..], &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat()
}
