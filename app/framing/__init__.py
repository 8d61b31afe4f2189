"""A virtual camera operator: who to show, how to compose them, how to move, and the crop itself."""
