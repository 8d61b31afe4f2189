prenetwork: {passes: 4000}
