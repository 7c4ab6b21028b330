"""Where the cloth is: from the pictures, an encoder or a fixed speed."""
