use super::Call;

const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];
const BND_PREFIX: &[u8] = &[0xf2];

/// Instructions vary in length, so reading backwards can give several answers.
pub fn calls_ending(code: &[u8], end: u64) -> Vec<Call> {
    let mut calls = Vec::new();
    if let [.., 0xe8, a, b, c, d] = *code {
        calls.push(Call::Direct { target: relative(end, [a, b, c, d]) });
    }
    if let [.., 0xff, 0x15, a, b, c, d] = *code {
        calls.push(Call::Through { slot: relative(end, [a, b, c, d]) });
    }
    if (2..=code.len().min(7)).any(|length| is_computed_call(&code[code.len() - length..])) {
        calls.push(Call::Computed);
    }
    calls
}

/// Whether the bytes are exactly one `ff /2` whose operand involves a register.
fn is_computed_call(bytes: &[u8]) -> bool {
    let [0xff, modrm, ref rest @ ..] = *bytes else { return false };
    let (mode, operation, base) = (modrm >> 6, modrm >> 3 & 7, modrm & 7);
    let has_index = mode != 3 && base == 4;
    let displacement = match mode {
        0 if base == 5 => return false,
        0 if has_index && rest.first().is_some_and(|index| index & 7 == 5) => 4,
        1 => 1,
        2 => 4,
        _ => 0,
    };
    operation == 2 && rest.len() == usize::from(has_index) + displacement
}

pub fn plt_slot(plt: &[u8], plt_address: u64, offset: usize) -> Option<u64> {
    [8, 16].into_iter().find_map(|entry_size| {
        let code = plt.get(offset - offset % entry_size..)?;
        let code = code.strip_prefix(ENDBR64).unwrap_or(code);
        let code = code.strip_prefix(BND_PREFIX).unwrap_or(code);
        let [0xff, 0x25, a, b, c, d, ref rest @ ..] = *code else { return None };
        Some(relative(plt_address.wrapping_add((plt.len() - rest.len()) as u64), [a, b, c, d]))
    })
}

fn relative(end: u64, displacement: [u8; 4]) -> u64 {
    end.wrapping_add_signed(i32::from_le_bytes(displacement).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_call_is_read() {
        assert_eq!(calls_ending(&[0xe8, 0xf0, 0xff, 0xff, 0xff], 0x100), [Call::Direct { target: 0xf0 }]);
        assert_eq!(calls_ending(&[0xff, 0x15, 0x10, 0, 0, 0], 0x100), [Call::Through { slot: 0x110 }]);
        let computed: [&[u8]; 7] = [
            &[0x41, 0xff, 0xd4],
            &[0xff, 0x10],
            &[0xff, 0x50, 0x18],
            &[0xff, 0x14, 0xc3],
            &[0xff, 0x54, 0x24, 0x08],
            &[0xff, 0x90, 0, 1, 0, 0],
            &[0xff, 0x14, 0xc5, 0, 1, 0, 0],
        ];
        for code in computed {
            assert_eq!(calls_ending(code, 0x100), [Call::Computed], "{code:x?}");
        }
        assert_eq!(calls_ending(&[0xff, 0xe0], 0x100), [], "a jump is not a call");
    }
}
