//! The numbers and strings of git's binary files.

/// What is left to read.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    /// Big-endian, of at most eight bytes.
    pub fn number(&mut self, bytes: usize) -> Option<u64> {
        Some(self.take(bytes)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    pub fn size(&mut self, bytes: usize) -> Option<usize> {
        self.number(bytes)?.try_into().ok()
    }

    pub fn variable_number(&mut self) -> Option<u64> {
        let mut value = 0_u64;
        loop {
            let byte = self.number(1)?;
            value = value.checked_add(byte & 0x7f)?;
            if byte & 0x80 == 0 {
                return Some(value);
            }
            value = value.checked_add(1)?.checked_mul(0x80)?;
        }
    }

    pub fn variable_size(&mut self) -> Option<usize> {
        self.variable_number()?.try_into().ok()
    }

    /// Its length comes first.
    pub fn string(&mut self) -> Option<&'a [u8]> {
        let length = self.variable_size()?;
        self.take(length)
    }

    /// It leaves the NUL.
    pub fn until_nul(&mut self) -> Option<&'a [u8]> {
        self.take(self.0.iter().position(|&byte| byte == 0)?)
    }
}

pub fn push_number(out: &mut Vec<u8>, number: u64, bytes: usize) {
    out.extend(&number.to_be_bytes()[8 - bytes..]);
}

pub fn push_variable_number(out: &mut Vec<u8>, mut number: u64) {
    let mut reversed = vec![number as u8 & 0x7f];
    while number > 0x7f {
        number = (number >> 7) - 1;
        reversed.push(number as u8 | 0x80);
    }
    out.extend(reversed.iter().rev());
}

pub fn push_string(out: &mut Vec<u8>, string: &[u8]) {
    push_variable_number(out, string.len() as u64);
    out.extend(string);
}

pub fn from_hex(text: &str) -> Option<Vec<u8>> {
    (0..text.len()).step_by(2).map(|at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_number_is_written_as_git_reads_it() {
        for (number, expected) in [(0, &[0][..]), (127, &[0x7f]), (128, &[0x80, 0]), (16512, &[0x80, 0x80, 0])] {
            let mut written = Vec::new();
            push_variable_number(&mut written, number);
            assert_eq!(written, expected);
            assert_eq!(Reader(expected).variable_number(), Some(number));
        }
        assert_eq!(Reader(&[0xff; 12]).variable_number(), None);
    }
}
