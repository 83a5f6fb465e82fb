"""Finding the variables: stack slots that no pointer reaches, less the temporaries."""
