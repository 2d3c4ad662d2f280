use std::collections::HashSet;

use super::failure::Failure;

/// Follows a list's tokens, and fails where a server would send it round in a circle.
#[derive(Default)]
pub struct PageTokens {
    /// Of the page to ask for. Empty for the first.
    pub token: String,
    seen: HashSet<String>,
}

impl PageTokens {
    /// Takes the token that a page ends with, and tells whether there is another page.
    pub fn advance(&mut self, token: &str) -> Result<bool, Failure> {
        if !self.seen.insert(token.into()) {
            return Err(Failure::permanent("its pages repeat themselves"));
        }
        token.clone_into(&mut self.token);
        Ok(!token.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_that_comes_again_is_a_failure() {
        let mut paging = PageTokens::default();
        assert_eq!(
            ["a", "b", "a", ""].map(|token| paging.advance(token).ok()),
            [Some(true), Some(true), None, Some(false)]
        );
    }
}
