product: object
