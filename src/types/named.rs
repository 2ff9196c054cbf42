//! Enums that can be listed, printed and parsed by name.

macro_rules! named_enum {
    ($(#[$meta:meta])* pub enum $enum:ident: $what:literal { $($(#[$doc:meta])* $variant:ident = $name:expr,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $enum {
            $($(#[$doc])* $variant,)*
        }

        impl $enum {
            /// Every variant, in the order of declaration.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// The variant's lower-case name. It is what `{}` prints, and what [`str::parse`] reads back.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        impl std::fmt::Display for $enum {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $enum {
            type Err = $crate::types::Error;

            /// Finds the variant with this [`name`](Self::name).
            ///
            /// # Errors
            /// [`ErrorKind::Argument`](crate::ErrorKind::Argument) for any other text. The message lists the names.
            fn from_str(name: &str) -> $crate::types::Result<Self> {
                Self::ALL.iter().copied().find(|known| known.name() == name).ok_or_else(|| {
                    let choices = [$($name),*].join(", ");
                    $crate::types::Error::UnknownName { what: $what, name: name.into(), choices }
                })
            }
        }
    };
}

pub(crate) use named_enum;
