//! Gives a system call other arguments, and gives the thread its own back afterwards.

use std::collections::HashMap;

use super::{
    arguments::{Argument, Room, lay_out, room_for},
    registers::Registers,
};

#[derive(Default)]
pub struct Rewriter {
    rooms: HashMap<i32, Room>,
    /// The threads that are in a call which is not as they made it, each with its registers from before.
    changed: HashMap<i32, (Registers, Purpose)>,
}

enum Purpose {
    /// Of so many bytes.
    MakingRoom(u64),
    Rewritten,
}

impl Rewriter {
    /// Has the thread map memory in place of its call, and then make that anew. `false` if it has room already.
    pub fn make_room(&mut self, registers: Registers, arguments: &[(usize, Argument)]) -> bool {
        let pid = registers.system_call().pid;
        let bytes = room_for(arguments);
        if self.rooms.get(&pid).is_some_and(|room| room.bytes >= bytes) {
            return false;
        }
        let access = (libc::PROT_READ | libc::PROT_WRITE) as u64;
        let kind = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS) as u64;
        self.changed.insert(pid, (registers, Purpose::MakingRoom(bytes)));
        registers.with_arguments([0, bytes, access, kind, u64::MAX, 0]).store_with_call(libc::SYS_mmap).is_ok()
    }

    pub fn rewrite(&mut self, registers: Registers, arguments: &[(usize, Argument)]) -> Option<()> {
        let call = registers.system_call();
        let room = self.rooms.get(&call.pid)?;
        let (bytes, args) = lay_out(arguments, room.address, call.args);
        call.write(room.address, &bytes)?;
        self.changed.insert(call.pid, (registers, Purpose::Rewritten));
        registers.with_arguments(args).store().ok()
    }

    pub fn returned(&mut self, pid: i32) -> Option<()> {
        let (before, purpose) = self.changed.remove(&pid)?;
        let result = Registers::of(pid)?.result();
        match purpose {
            Purpose::MakingRoom(bytes) if result > 0 => {
                self.rooms.insert(pid, Room { address: result.cast_unsigned(), bytes });
                before.rewound().store().ok()
            }
            Purpose::MakingRoom(_) | Purpose::Rewritten => before.with_result(result).store().ok(),
        }
    }

    /// For a thread whose memory is gone.
    pub fn forget(&mut self, pid: i32) {
        self.rooms.remove(&pid);
        self.changed.remove(&pid);
    }
}
