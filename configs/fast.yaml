min_face: 32
