//! New arguments for a system call, as they are laid out in its process's memory.

/// Room for two paths, so that a thread seldom needs more.
const LEAST_ROOM: u64 = 16 << 10;
const POINTER: usize = 8;

pub enum Argument {
    Text(Vec<u8>),
    /// A list of pointers, as `argv` is: to these words, and then those that the process has already.
    List {
        words: Vec<Vec<u8>>,
        rest: Vec<u64>,
    },
}

/// Memory that one thread has been made to map. Its stack may have no room, as in Go.
#[derive(Clone, Copy)]
pub struct Room {
    pub address: u64,
    pub bytes: u64,
}

pub fn room_for(arguments: &[(usize, Argument)]) -> u64 {
    LEAST_ROOM.max(lay_out(arguments, 0, [0; 6]).0.len() as u64)
}

/// The bytes to put at `address`, and the call's arguments once they are there.
pub fn lay_out(arguments: &[(usize, Argument)], address: u64, mut args: [u64; 6]) -> (Vec<u8>, [u64; 6]) {
    let mut bytes = Vec::new();
    let mut add = |item: &[u8]| {
        let place = address + bytes.len() as u64;
        bytes.extend(item);
        // A text ends in a zero, and a list in a null pointer.
        bytes.resize(bytes.len().next_multiple_of(POINTER) + POINTER, 0);
        place
    };
    for (position, argument) in arguments {
        args[*position] = match argument {
            Argument::Text(text) => add(text),
            Argument::List { words, rest } => {
                let pointers: Vec<_> = words.iter().map(|word| add(word)).chain(rest.iter().copied()).collect();
                add(&Vec::from_iter(pointers.into_iter().flat_map(u64::to_ne_bytes)))
            }
        };
    }
    (bytes, args)
}
