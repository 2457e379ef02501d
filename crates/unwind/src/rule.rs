//! How to get a caller's registers from a frame's.

use crate::arch::{FRAME_POINTER, INSTRUCTION_POINTER, REGISTERS, RETURN_ADDRESS_OFFSET, STACK_POINTER};

/// `register + offset`, or `[register + offset] + after`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Formula {
    pub register: u8,
    pub load: bool,
    pub offset: i32,
    pub after: i32,
}

/// Where the caller's value of a register is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum SavedAt {
    #[default]
    Unchanged = 0,
    /// For the return address, this marks the outermost frame.
    Undefined,
    /// Described in a way that this unwinder does not follow.
    Unknown,
    AtCfa(i16),
    CfaPlus(i16),
    AtRegister(u8, i16),
    RegisterPlus(u8, i16),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rule {
    pub cfa: Formula,
    pub places: [SavedAt; REGISTERS],
    /// The caller was interrupted, so its address is not a return address.
    pub is_signal_frame: bool,
}

/// The shapes that nearly every frame has, which need only the stack and frame pointers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Shape {
    #[default]
    NoRule = 0,
    FromStackPointer,
    FromFramePointer,
    Outermost,
    /// The whole [`Rule`] is needed.
    General,
    /// No unwind entry covers the instruction, and its code has not been read yet.
    Uncovered,
    /// The rule was read from the code.
    Inferred,
}

impl Rule {
    /// The shape, and for the two simple ones where the frame pointer is saved from the CFA (0 if it is not).
    pub fn shape(&self) -> (Shape, i16) {
        if self.places[INSTRUCTION_POINTER] == SavedAt::Undefined {
            return (Shape::Outermost, 0);
        }
        let plain = !self.is_signal_frame
            && !self.cfa.load
            && self.places[INSTRUCTION_POINTER] == SavedAt::AtCfa(RETURN_ADDRESS_OFFSET)
            && self.places[STACK_POINTER] == SavedAt::Unchanged;
        let saved_at = match self.places[FRAME_POINTER] {
            SavedAt::Unchanged if plain => 0,
            SavedAt::AtCfa(offset) if plain && offset != 0 => offset,
            _ => return (Shape::General, 0),
        };
        match usize::from(self.cfa.register) {
            STACK_POINTER => (Shape::FromStackPointer, saved_at),
            FRAME_POINTER => (Shape::FromFramePointer, saved_at),
            _ => (Shape::General, 0),
        }
    }
}

/// A frame's registers, of which only some may be known.
#[derive(Clone, Copy)]
pub struct Registers {
    pub values: [u64; REGISTERS],
    pub known: u32,
}

impl Registers {
    pub fn get(&self, register: usize) -> Option<u64> {
        self.values.get(register).copied().filter(|_| self.known >> register & 1 != 0)
    }

    /// The CFA and the caller's registers.
    pub fn step(&self, rule: &Rule, read: &mut impl FnMut(u64) -> Option<u64>) -> Option<(u64, Self)> {
        let plus = |register: u8, offset: i64| Some(self.get(register.into())?.wrapping_add_signed(offset));
        let mut cfa = plus(rule.cfa.register, rule.cfa.offset.into())?;
        if rule.cfa.load {
            cfa = read(cfa)?.wrapping_add_signed(rule.cfa.after.into());
        }
        // GCC's rules for a realigned frame still go by the frame pointer after the epilogue has popped it.
        let frame = self.values[STACK_POINTER]..cfa;
        let is_popped = |base: u8| {
            usize::from(base) == FRAME_POINTER && self.get(FRAME_POINTER).is_some_and(|it| !frame.contains(&it))
        };
        let mut caller = Self { values: [0; REGISTERS], known: 0 };
        for (register, (place, slot)) in rule.places.iter().zip(&mut caller.values).enumerate() {
            let value = match *place {
                SavedAt::Unchanged if register == STACK_POINTER => Some(cfa),
                SavedAt::Unchanged if register == INSTRUCTION_POINTER => None,
                SavedAt::Unchanged => self.get(register),
                SavedAt::Undefined | SavedAt::Unknown => None,
                SavedAt::AtCfa(offset) => read(cfa.wrapping_add_signed(offset.into())),
                SavedAt::CfaPlus(offset) => Some(cfa.wrapping_add_signed(offset.into())),
                SavedAt::AtRegister(base, _) if is_popped(base) && !rule.cfa.load => self.get(register),
                SavedAt::AtRegister(base, offset) => plus(base, offset.into()).and_then(&mut *read),
                SavedAt::RegisterPlus(base, offset) => plus(base, offset.into()),
            };
            *slot = value.unwrap_or(0);
            caller.known |= u32::from(value.is_some()) << register;
        }
        caller.get(STACK_POINTER).and(caller.get(INSTRUCTION_POINTER)).map(|_| (cfa, caller))
    }
}
