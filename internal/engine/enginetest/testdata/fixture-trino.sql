COMMENT ON TABLE rooms IS 'by floor and door';
