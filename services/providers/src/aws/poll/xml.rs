use ingest::live::Failure;
use serde::de::DeserializeOwned;

/// The elements of an answer that `T` names. The rest takes no memory.
pub fn parse<T: DeserializeOwned>(answer: &[u8]) -> Result<T, Failure> {
    quick_xml::de::from_reader(answer)
        .map_err(|error| Failure::permanent(format!("the answer cannot be used: {error}")))
}
