"""How each constant of the shaders is derived. scripts/coefficients.py prints and checks them."""
