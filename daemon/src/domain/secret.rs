//! A key. It cannot be displayed or serialised, and its memory is wiped on drop.

use secrecy::{ExposeSecret, SecretString};

#[derive(Clone, Debug)]
pub struct Secret(SecretString);

impl Secret {
    pub fn new(value: &str) -> Self {
        Self(value.trim().into())
    }

    /// Only for the request that the key belongs to, and for finding it in text.
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    /// Enough to tell two keys apart: `sk***yz`.
    pub fn hint(&self) -> String {
        match self.expose().chars().collect::<Vec<_>>()[..] {
            [a, b, _, _, _, _, .., y, z] => format!("{a}{b}***{y}{z}"),
            _ => "***".into(),
        }
    }

    pub fn mask_in(&self, text: &str) -> String {
        if self.expose().is_empty() { text.into() } else { text.replace(self.expose(), &self.hint()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_hint_can_be_shown() {
        assert_eq!(Secret::new("sk-456yz").hint(), "sk***yz");
        assert_eq!(Secret::new("sk-45yz").hint(), "***");
        assert!(!format!("{:?}", Secret::new("sk-456yz")).contains("456"));
    }
}
